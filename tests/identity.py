"""An OpenID Connect provider on this computer, which signs in whoever `users` names next."""

import http.server
import json
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


@contextmanager
def provider(users):
    key, codes = RSAKey.generate_key(2048, {"kid": "1"}), {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, content, status=200, **headers):
            self.send_response(status)
            for name, value in (headers | {"Content-Type": "application/json"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def do_GET(self):
            path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
            if path == "/authorize":
                codes[code := str(len(codes))] = {"sub": users[0], "email": users.pop(0), "nonce": query["nonce"]}
                self.answer(
                    {}, 302, Location=f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
                )
            elif path == "/keys":
                self.answer({"keys": [key.as_dict(private=False)]})
            else:
                endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
                self.answer({"issuer": url} | {name: f"{url}/{part}" for name, part in endpoints.items()})

        def do_POST(self):
            code = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))["code"]
            claims = codes[code] | {
                "iss": url,
                "aud": "arcuate",
                "iat": int(time.time()),
                "exp": int(time.time()) + 600,
            }
            self.answer(
                {
                    "access_token": "a",
                    "token_type": "Bearer",
                    "id_token": jwt.encode({"alg": "RS256", "kid": "1"}, claims, key),
                }
            )

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield url
    finally:
        server.shutdown()
