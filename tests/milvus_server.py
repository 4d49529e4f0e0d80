"""Milvus Lite on a loopback port, behind a gate that checks a token, records requests and can hold them up."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from milvus_lite.adapter.grpc.servicer import MilvusServicer
from milvus_lite.db import MilvusLite
from pymilvus import MilvusClient
from pymilvus.grpc_gen.milvus_pb2_grpc import add_MilvusServiceServicer_to_server

TOKEN = "reader:hunter2-of-milvus"


class Lite(grpc.ServerInterceptor):
    def __init__(self, folder):
        self.folder, self.port, self.requests, self.gate = folder, 0, [], threading.Event()
        self.complaint = None  # If set, every request fails with it.
        self.gate.set()
        self.start()
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self):
        self.database = MilvusLite(str(self.folder))
        self.server = grpc.server(
            ThreadPoolExecutor(8), interceptors=[self], options=[("grpc.max_receive_message_length", 64 << 20)]
        )
        add_MilvusServiceServicer_to_server(MilvusServicer(self.database), self.server)
        self.port = self.server.add_insecure_port(f"127.0.0.1:{self.port}")
        self.server.start()

    def stop(self):
        self.gate.set()
        self.server.stop(1).wait()
        self.database.close()

    def client(self):
        return MilvusClient(self.uri, token=TOKEN, dedicated=True)

    def intercept_service(self, continuation, details):
        handler = continuation(details)

        def serve(request, context):
            if dict(details.invocation_metadata).get("authorization") != base64.b64encode(TOKEN.encode()).decode():
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "auth check failure")
            if self.complaint:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, self.complaint)
            self.requests.append(request)
            self.gate.wait()
            return handler.unary_unary(request, context)

        return grpc.unary_unary_rpc_method_handler(serve, handler.request_deserializer, handler.response_serializer)
