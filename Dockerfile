ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run prepare && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${NODE_IMAGE}
# tini passes signals on, and collects the processes that a watch leaves to it.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates curl tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node --group=node --mode=700 /var/lib/wakeful /workspace \
  && ln --symbolic /app/dist/apps/cli/main.js /usr/local/bin/wakeful
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/starters /app/starters
COPY --from=build /app/dist /app/dist

USER node
WORKDIR /workspace
ENV NODE_ENV=production WAKEFUL_HOME=/var/lib/wakeful
EXPOSE 7438
ENTRYPOINT ["tini", "--", "wakeful"]
CMD ["--help"]
