"""From a photo to checked, boxed captions, with any vision-language model."""
