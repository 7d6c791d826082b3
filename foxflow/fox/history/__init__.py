"""What is done to the conversation before each request."""
