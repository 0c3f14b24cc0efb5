"""Training the pointer decoder, on photos and on scenes without one."""
