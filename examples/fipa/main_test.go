package main

func Example() {
	main()
	// Output: completed done("paint")
}
