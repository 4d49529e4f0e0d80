"""Milvus or Zilliz Cloud as the vector back end. It is imported only when `milvus_uri` is set."""
