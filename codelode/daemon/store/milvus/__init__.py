"""Milvus or Zilliz Cloud as the vector back end. pymilvus is imported at the first connection."""
