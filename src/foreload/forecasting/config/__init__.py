"""What the user asks for: settings, the issue schedule, events and the hierarchy."""
