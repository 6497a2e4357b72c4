"""Write and review questions. Each change is a proposal first, made through the comment-keeping editor."""
