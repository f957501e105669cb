"""What is fitted beside a ranking model: its coder, and the places of its symbols."""
