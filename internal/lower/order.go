package lower

import "github.com/lccgen/lccgen/internal/model"

// orderStores puts each store of b before those that change a field that it reads.
// Stores that wait for each other, as in a swap, are left at the end to be made at once.
func orderStores(b *model.Branch) {
	stores := b.Exit.Stores
	// Generated code reads a part of a matched value where it is used, and not where it is bound.
	sources := map[*model.Var][]*model.Var{}
	fieldsOf := func(exprs ...*model.Expr) (fields []*model.Var) {
		seen := varSet{}
		for _, root := range exprs {
			root.Walk(func(e *model.Expr) {
				reads := sources[e.Var]
				if e.Kind == model.Use && e.Var.Slot {
					reads = []*model.Var{e.Var}
				}
				for _, field := range reads {
					if !seen[field] {
						seen[field] = true
						fields = append(fields, field)
					}
				}
			})
		}
		return fields
	}
	for _, op := range b.Ops() {
		// An append may yet be moved to the exit, and the result of a select may be a part of its list.
		if op.Kind == model.Match || op.Kind == model.Append || op.Kind == model.Select {
			fields := fieldsOf(op.Args...)
			op.Results[0].Walk(func(e *model.Expr) {
				if e.Kind == model.Bind && e.Var != nil {
					sources[e.Var] = fields
				}
			})
		}
	}
	readers := map[*model.Var]int{} // the stores to other fields that have yet to read a field
	count := func(store model.Store, by int) {
		for _, field := range fieldsOf(store.Value) {
			if field != store.Slot {
				readers[field] += by
			}
		}
	}
	for _, store := range stores {
		count(store, +1)
	}
	var ordered []model.Store
	for before := -1; before < len(ordered); {
		before = len(ordered)
		var waiting []model.Store
		for _, store := range stores {
			if readers[store.Slot] > 0 {
				waiting = append(waiting, store)
				continue
			}
			ordered = append(ordered, store)
			count(store, -1)
		}
		stores = waiting
	}
	b.Exit.Stores, b.Exit.Ordered = append(ordered, stores...), len(ordered)
}
