"""Scene graphs in, ranked and grounded captions out. Boxes stay shares of the photo."""
