package lccfipa

import (
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/sl"
)

// A Description is an entry in a [Directory]. In a search, what is left out matches anything.
type Description struct {
	Name lcc.ID
	// Addresses are the agent's URLs. An agent that is registered without any gets [Config.Address].
	Addresses []string
	Services  []Service

	Protocols, Ontologies, Languages []string
	// Lease, unless it is zero, is when the directory drops the entry.
	Lease time.Time
}

// A Service is something that an agent offers. To be registered it needs a name and a type.
type Service struct {
	Name, Type, Ownership string

	Protocols, Ontologies, Languages []string
	Properties                       []Property
}

// A Property is a fact about a service. Several may have one name.
type Property struct {
	Name string
	// Value is a number, a string, an atom, a time or a list of those. JADE's directory takes no frame.
	Value lcc.Term
}

func (d Description) term() lcc.Term {
	var s slots
	if d.Name != "" {
		s.add("name", sl.Agent(d.Name, d.Addresses...))
	}
	s.set("services", convert(d.Services, Service.term))
	s.abilities(d.Protocols, d.Ontologies, d.Languages)
	if !d.Lease.IsZero() {
		s.add("lease-time", lcc.TermOf(d.Lease))
	}
	return sl.Frame("df-agent-description", s...)
}

func descriptionOf(t lcc.Term) Description {
	agent, _ := sl.Lookup(t, "name")
	lease, _ := sl.Lookup(t, "lease-time")
	d := Description{Name: lcc.ID(textIn(agent, "name")), Addresses: textsIn(agent, "addresses"), Services: convert(itemsIn(t, "services"), serviceOf)}
	d.Protocols, d.Ontologies, d.Languages = abilitiesIn(t)
	d.Lease, _ = lcc.As[time.Time](lease)
	return d
}

func (v Service) term() lcc.Term {
	var s slots
	s.text("name", v.Name)
	s.text("type", v.Type)
	s.abilities(v.Protocols, v.Ontologies, v.Languages)
	s.text("ownership", v.Ownership)
	s.set("properties", convert(v.Properties, func(p Property) lcc.Term {
		return sl.Frame("property", sl.Slot("name", lcc.String(p.Name)), sl.Slot("value", p.Value))
	}))
	return sl.Frame("service-description", s...)
}

func serviceOf(t lcc.Term) Service {
	v := Service{Name: textIn(t, "name"), Type: textIn(t, "type"), Ownership: textIn(t, "ownership")}
	v.Protocols, v.Ontologies, v.Languages = abilitiesIn(t)
	for _, property := range itemsIn(t, "properties") {
		value, _ := sl.Lookup(property, "value")
		v.Properties = append(v.Properties, Property{textIn(property, "name"), value})
	}
	return v
}

// slots gathers the arguments of a frame, and leaves out those that are empty.
type slots []lcc.Term

func (s *slots) add(name string, value lcc.Term) { *s = append(*s, sl.Slot(name, value)) }

func (s *slots) text(name, text string) {
	if text != "" {
		s.add(name, lcc.String(text))
	}
}

func (s *slots) set(name string, items []lcc.Term) {
	if len(items) > 0 {
		s.add(name, sl.Frame("set", items...))
	}
}

func (s *slots) abilities(protocols, ontologies, languages []string) {
	s.set("protocols", convert(protocols, lcc.String))
	s.set("ontologies", convert(ontologies, lcc.String))
	s.set("languages", convert(languages, lcc.String))
}

func abilitiesIn(frame lcc.Term) (protocols, ontologies, languages []string) {
	return textsIn(frame, "protocols"), textsIn(frame, "ontologies"), textsIn(frame, "languages")
}

func itemsIn(frame lcc.Term, slot string) []lcc.Term {
	value, _ := sl.Lookup(frame, slot)
	return sl.Args(value)
}

func textsIn(frame lcc.Term, slot string) []string { return convert(itemsIn(frame, slot), textOf) }

func textIn(frame lcc.Term, slot string) string {
	value, _ := sl.Lookup(frame, slot)
	return textOf(value)
}

// textOf also takes a number, since JADE writes a string such as +1 without quotes.
func textOf(t lcc.Term) string {
	if text, ok := lcc.As[string](t); ok {
		return text
	}
	return t.String()
}

// convert returns nil for no items.
func convert[From, To any](items []From, f func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, f(item))
	}
	return converted
}
