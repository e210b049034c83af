"""The one way in: a hint leads to a look, a decision, and a trigger for the queue."""
