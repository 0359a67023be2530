package main

func Example() {
	main()
	// Output:
	// ada advertises translation
	// ben advertises printing
	// cy advertises translation
	// ann looks for translation: found [ada cy]
	// ada counters 80 with 150
	// ann negotiates with ada: cancelled
	// cy counters 80 with 95
	// ann negotiates with cy: agreed
	// ann engages cy: contract(translation, 95)
	// cy reports percent(40)
	// cy reports percent(80)
	// cy completes: delivered(translation)
	// ada's advert is withdrawn
	// ben's advert is withdrawn
	// cy's advert is withdrawn
	// ann looks for translation: none_found []
}
