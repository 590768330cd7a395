"""OpenAI's Files and Batch APIs. A batch ends when a test gives it a reply."""

import json
import time

from aiohttp import web


class FakeBatches:
    def __init__(self):
        self.files, self.made = {}, []
        # Given a request's body, it returns the reply's, or None to leave the batch running.
        self.answer = lambda body: None
        # What befalls the next submissions: "lost" (taken, with no answer) or "dropped" (neither).
        self.faults = []
        # The statuses with which the next looks at a batch fail.
        self.refusals = []
        self._uploads = 0

    def add_routes(self, app):
        app.router.add_post("/v1/files", self._upload)
        app.router.add_get("/v1/files/{id}/content", self._content)
        app.router.add_delete("/v1/files/{id}", self._delete)
        app.router.add_post("/v1/batches", self._submit)
        app.router.add_get("/v1/batches", self._list)
        app.router.add_get("/v1/batches/{number}", self._get)
        app.router.add_post("/v1/batches/{number}/cancel", self._cancel)

    def _store(self, data):
        self._uploads += 1
        self.files[file_id := f"file-{self._uploads}"] = data
        return file_id

    async def _upload(self, request):
        form = await request.post()
        line = json.loads(data := form["file"].file.read())
        assert form["purpose"] == "batch" and line["url"] == "/v1/chat/completions" and "stream" not in line["body"]
        return web.json_response({"id": self._store(data), "object": "file"})

    async def _content(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _delete(self, request):
        return web.json_response(
            {"deleted": True}, status=200 if self.files.pop(request.match_info["id"], None) else 404
        )

    async def _submit(self, request):
        batch, fault = await request.json(), self.faults.pop(0) if self.faults else None
        assert batch["completion_window"] == "24h"
        batch |= {"id": str(len(self.made)), "status": "in_progress", "created_at": int(time.time())}
        if fault != "dropped":
            self.made.append(batch | {"request": json.loads(self.files[batch["input_file_id"]])["body"]})
        if fault:
            request.transport.close()
        return web.json_response(batch)

    async def _list(self, _):
        return web.json_response({"data": self.made[::-1], "has_more": False})

    async def _get(self, request):
        if self.refusals:
            return web.json_response({"error": {"message": "No."}}, status=self.refusals.pop())
        batch = self.made[int(request.match_info["number"])]
        if batch["status"] == "in_progress" and (reply := self.answer(batch["request"])):
            line = {"custom_id": "call", "response": {"status_code": 200, "body": reply}, "error": None}
            batch |= {"status": "completed", "output_file_id": self._store(json.dumps(line).encode())}
        return web.json_response(batch)

    async def _cancel(self, request):
        (batch := self.made[int(request.match_info["number"])])["status"] = "cancelled"
        return web.json_response(batch)
