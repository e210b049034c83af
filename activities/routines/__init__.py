"""The effects of routines: their memory, their probes, logs and the digest."""
