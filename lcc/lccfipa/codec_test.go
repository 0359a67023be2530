package lccfipa_test

import (
	"testing"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

func TestTextCarriesTypedFields(t *testing.T) {
	type offer struct {
		item  string
		price int64
	}
	fields := func(o *offer) []lcc.Field {
		return []lcc.Field{{Name: "item", Pointer: &o.item}, {Name: "price", Pointer: &o.price}}
	}
	for _, c := range []struct {
		from, to int
		value    offer
		content  string
	}{
		{0, 1, offer{item: `"tea"`}, `"tea"`},
		{1, 2, offer{price: 95}, `95`},
		{0, 2, offer{"tea", 95}, `{"item":"tea","price":95}`},
	} {
		if got, err := (lccfipa.Text{}).Encode("offer/2", fields(&c.value)[c.from:c.to]); got != c.content || err != nil {
			t.Errorf("%v was encoded as %q, %v; want %q", c.value, got, err, c.content)
		}
		var got offer
		if err := (lccfipa.Text{}).Decode("offer/2", c.content, fields(&got)[c.from:c.to]); got != c.value || err != nil {
			t.Errorf("%q was decoded as %v, %v", c.content, got, err)
		}
	}
	for _, content := range []string{"", "cheap", `{"item":"tea"}`} {
		for from := range 2 {
			if err := (lccfipa.Text{}).Decode("offer/2", content, fields(new(offer))[from:]); err == nil {
				t.Errorf("%q was taken for a price", content)
			}
		}
	}
}
