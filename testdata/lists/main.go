// This program plays the runs that TestListsKeepTheirValues writes.
package main

import (
	"log"

	"scratch/keepers"
)

func main() {
	if err := keepers.Play("runs.json"); err != nil {
		log.Fatal(err)
	}
}
