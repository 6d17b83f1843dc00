"""tf-idf weights, and the cosine similarity of documents."""
