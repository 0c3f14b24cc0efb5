"""From a photo to its scene graph."""
