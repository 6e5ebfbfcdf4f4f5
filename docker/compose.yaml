# A seed, four fetchers and a polluter on one bridge:
#   docker compose -f docker/compose.yaml up --build
# The seed's page is at http://127.0.0.1:7442. Each fetcher compares its copy, says so, and exits.
name: freshet

x-peer: &peer
  image: freshet
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  seed:
    <<: *peer
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # Slow enough to watch.
    command: [daemon, --http, "0.0.0.0:7442", --up-limit, 100mbit]
    ports: ["127.0.0.1:7442:7442"]
    volumes: ["state:/var/lib/freshet", "content:/srv/freshet"]
    healthcheck:
      test: [CMD, freshet, list]
      interval: 2s
      retries: 15

  # Makes a file, has the seed share it, and leaves the link beside it.
  publish:
    <<: *peer
    depends_on:
      seed: {condition: service_healthy}
    entrypoint: [sh, -ec]
    command:
      - |
        [ -e sample.bin ] || head -c 200M /dev/urandom > sample.bin
        freshet add sample.bin > link
    volumes: ["state:/var/lib/freshet", "content:/srv/freshet"]

  polluter:
    <<: *peer
    depends_on:
      publish: {condition: service_completed_successfully}
    entrypoint: [sh, -ec]
    command:
      - exec freshet-lab pollute "$$(cat /seed/link)" --attack random
    volumes: ["content:/seed:ro"]

  fetcher:
    <<: *peer
    depends_on:
      polluter: {condition: service_started}
    deploy:
      replicas: 4
    entrypoint: [sh, -ec]
    command:
      - |
        freshet fetch "$$(cat /seed/link)"
        cmp sample.bin /seed/sample.bin
        echo "The copy equals the seed's"
    volumes: ["content:/seed:ro"]

volumes:
  state:
  content:
