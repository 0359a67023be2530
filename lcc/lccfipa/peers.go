package lccfipa

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// peers holds the URL of each agent or platform, by its name in lower case.
type peers map[string]string

func newPeers(listed map[string]string) (peers, error) {
	p := peers{}
	for name, address := range listed {
		if other, twice := p[fold(name)]; twice && other != address {
			return nil, fmt.Errorf("lccfipa: Config.Peers has two addresses for %q, as case does not matter in a name", fold(name))
		}
		p[fold(name)] = address
	}
	// It is a platform's ams that says when one of its agents does not exist.
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if p.address(amsOf(name)) == "" {
			p[amsOf(name)] = p[name]
		}
	}
	return p, nil
}

// address returns the URL of an agent, or "".
func (p peers) address(agent string) string { return cmp.Or(p[fold(agent)], p[platformOf(agent)]) }

// fold returns the form in which names are compared.
func fold(name string) string { return strings.ToLower(name) }

// platformOf returns what follows the @ in a name, or else the name.
func platformOf(agent string) string { return fold(agent[strings.LastIndexByte(agent, '@')+1:]) }

// amsOf returns the name of the agent that manages another's platform.
func amsOf(agent string) string { return "ams@" + platformOf(agent) }
