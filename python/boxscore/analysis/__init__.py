"""Answers that go beyond the headline number, all from the one matcher."""
