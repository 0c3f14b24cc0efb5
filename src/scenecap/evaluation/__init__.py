"""From a system's predictions and a dataset's references to a report of scores."""
