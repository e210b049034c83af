"""Claude Code as the engine.

The program brings its instructions, file tools and skills. It never reaches the model: its API
address is a gate in this process. What is new in a request joins the stored transcript, and the
answer is the model's next call of one of the program's tools. So budgets, crashes and slips are
handled as for the built-in agent, and a new process on any disk can carry a conversation on.
"""
