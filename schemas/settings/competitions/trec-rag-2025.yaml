# TREC RAG 2025. Give --index or --corpus: MS MARCO V2.1 segments, under their own ids.
# The track allows any model.
model: tiiuae/Falcon3-10B-Instruct
abstain: false
length: long
max_words: 399

# The organisers' Pyserini API, for `--index msmarco`.
indexes:
  msmarco:
    pyserini:
      index: msmarco-v2.1-doc-segmented
      host: http://api.castorini.uwaterloo.ca
      api_key: env:PYSERINI_API_TOKEN
