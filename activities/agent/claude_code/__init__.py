"""Claude Code as the engine.

The program brings its instructions, file tools and skills. It never reaches the model: its API
address is a gate in this process, which adds what is new in each request to the stored transcript
and answers with the next reply. So budgets, crashes and slips are handled as for the built-in
agent, and any process of the program, on any disk, can carry a conversation on.
"""
