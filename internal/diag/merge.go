package diag

// Merge adds the diagnostics of other.
func (l *List) Merge(other *List) { l.items = append(l.items, other.items...) }
