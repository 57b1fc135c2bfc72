# Beside this file: site.toml, and passwords.env with a line such as CAMERA_PASSWORD='...'.
name: passerby

services:
  passerby:
    image: passerby:0.2.0
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    restart: unless-stopped
    # The page then stays on the host's loopback, and RTSP over UDP works.
    network_mode: host
    env_file: passwords.env
    volumes:
      - data:/data
      - type: bind
        source: .  # the folder, or a site.toml that an editor has replaced would go unseen
        target: /etc/passerby
        read_only: true
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits: {core: 0}
    stop_grace_period: 30s
    logging:
      driver: local
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/health')"]
      start_period: 60s

volumes:
  data:
