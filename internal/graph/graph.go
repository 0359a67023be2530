// Package graph finds the cycles of a directed graph.
package graph

// Components returns the strongly connected components of the part of a graph
// that roots can reach. A component comes after every component that it reaches.
func Components[N comparable](roots []N, successors func(N) []N) [][]N {
	const finished = int(^uint(0) >> 1)
	var (
		order      = map[N]int{}
		stack      []N
		components [][]N
		visit      func(N) int
	)
	visit = func(n N) int {
		if at, seen := order[n]; seen {
			return at
		}
		at := len(stack)
		order[n] = at
		stack = append(stack, n)
		low := at
		for _, next := range successors(n) {
			low = min(low, visit(next))
		}
		if low < at {
			return low
		}
		component := append([]N(nil), stack[at:]...)
		stack = stack[:at]
		for _, member := range component {
			order[member] = finished
		}
		components = append(components, component)
		return finished
	}
	for _, root := range roots {
		visit(root)
	}
	return components
}
