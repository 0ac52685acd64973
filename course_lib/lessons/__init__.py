"""One folder for each lesson, named as its notebook is without the number."""
