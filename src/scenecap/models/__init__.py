"""The families of captioning model, behind one interface, and the table of named models."""
