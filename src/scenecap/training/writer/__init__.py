"""Training the writer's adapter."""
