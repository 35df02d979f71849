"""What a campaign leaves for a CI system: JUnit XML and a Markdown summary."""
