"""The queue: what asks for work, the tickets that it becomes, and the rows that show them."""
