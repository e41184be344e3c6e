# TREC RAG 2026. Give --index or --corpus: ClimbMix documents, under their own ids.
# The track allows any model.
model: tiiuae/Falcon3-10B-Instruct
abstain: false
length: long
max_words: 1024
