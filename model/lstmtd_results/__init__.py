"""What the client and the service share: answers, datasets, figures and file formats."""
