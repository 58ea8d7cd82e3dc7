FROM node:24-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && npm run build -- --no-types
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund && rm -rf node_modules/@earshot

FROM node:24-slim
WORKDIR /app
COPY --from=build /src/package.json /src/LICENSE ./
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
ENV NODE_ENV=production EARSHOT_HOST=0.0.0.0 EARSHOT_ADMIN_HOST=0.0.0.0
USER 1000:1000
EXPOSE 4700 4701
ENTRYPOINT ["node", "dist/cli/earshot.js"]
CMD ["serve"]
