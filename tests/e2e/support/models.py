"""Stand-ins for Anthropic's and OpenAI's APIs. Each has an agent run some shell commands in turn, and then stop."""

import json

LAST_WORDS = "Finito"


def stream(handler, events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    handler.reply(text.encode(), headers=[("Content-Type", "text/event-stream")])


class Model:
    """`results` is what the agent has reported of each command, and `keys` what it has logged in with."""

    def __init__(self, *commands):
        self.commands = commands
        self.results = []
        self.keys = set()

    def __call__(self, handler, request):
        if request.method == "POST" and request.target.partition("?")[0] == self.path:
            self.keys.add(request.headers[self.key_header])
            stream(handler, self.answer(json.loads(request.body)))
        else:
            # On 426, Codex gives up its WebSocket at once.
            handler.reply(b"{}", 426 if "Upgrade" in request.headers else 404)

    def next_command(self):
        return self.commands[len(self.results)] if len(self.results) < len(self.commands) else None


class Anthropic(Model):
    path, key_header = "/v1/messages", "X-Api-Key"

    def answer(self, body):
        command = None
        if any(tool["name"] == "Bash" for tool in body.get("tools", [])):
            self.results = [str(block["content"]) for message in body["messages"] for block in message["content"]
                            if isinstance(block, dict) and block["type"] == "tool_result"]
            command = self.next_command()
        if command:
            block = {"type": "tool_use", "id": f"toolu_{len(self.results)}", "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return [{"type": "message_start",
                 "message": {"id": f"msg_{len(self.results)}", "type": "message", "role": "assistant",
                             "model": body["model"], "content": [], "usage": usage}},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"},
                 "usage": usage},
                {"type": "message_stop"}]


class OpenAi(Model):
    path, key_header = "/v1/responses", "Authorization"

    def answer(self, body):
        self.results = [str(item["output"]) for item in body["input"] if item.get("type") == "function_call_output"]
        if command := self.next_command():
            item = {"type": "function_call", "call_id": f"call_{len(self.results)}", "name": "exec_command",
                    "arguments": json.dumps({"cmd": command})}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
        response = {"id": f"resp_{len(self.results)}"}
        return [{"type": "response.created", "response": response},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": response}]
