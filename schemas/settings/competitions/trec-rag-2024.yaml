# TREC RAG 2024. Give --index or --corpus: MS MARCO V2.1 segments, under their own ids.
# The track allows any model.
model: tiiuae/Falcon3-10B-Instruct
abstain: false
length: long
max_words: 400
