# The SIGIR 2025 LiveRAG challenge: 500 questions in two hours, answered by Falcon3.
model: tiiuae/Falcon3-10B-Instruct
abstain: false
# The first 300 words are judged, and citation marks count as words.
max_words: 280
# Ten minutes are left to export and upload.
deadline: 110m

# The organisers' indices of FineWeb. They need the team's AWS credentials.
index: liverag
embedder: intfloat/e5-base-v2
indexes:
  liverag:
    pinecone:
      index: fineweb10bt-512-0w-e5-base-v2
      namespace: default
      api_key: ssm:/pinecone/ro_token
      aws_region: us-east-1
    opensearch:
      index: fineweb10bt-512-0w-e5-base-v2
      host: ssm:/opensearch/endpoint
      auth: sigv4
      aws_region: us-east-1
