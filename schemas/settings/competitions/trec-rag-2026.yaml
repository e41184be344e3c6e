# TREC RAG 2026. Give --index or --corpus: ClimbMix documents, under their own ids.
# The track allows any model.
model: tiiuae/Falcon3-10B-Instruct
abstain: false
length: long
max_words: 1024

# The organisers' Pyserini API, for `--index climbmix`.
indexes:
  climbmix:
    pyserini:
      index: climbmix-400b
      host: http://api.castorini.uwaterloo.ca
      api_key: env:PYSERINI_API_TOKEN
