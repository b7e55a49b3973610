"""Jupyter's connection between a kernel and a browser, made to send small messages at once."""

from typing import Any

from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection


class PromptConnection(ZMQChannelsWebsocketConnection):
    def connect(self) -> Any:
        # TCP would otherwise hold the answer to a slider back for 40 ms, to bundle it with others.
        self.websocket_handler.set_nodelay(True)
        return super().connect()
