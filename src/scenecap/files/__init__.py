"""Reading and writing files safely: text, settings, versioned JSON and tensors."""
