"""Run an agent, alone or with a simulated user, and judge what it gives."""
