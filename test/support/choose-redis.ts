import { getContainerRuntimeClient, ImageName } from 'testcontainers';

/** Says where the integration tests get their Redis, and provides its image if that is a container. */
export default async function chooseRedis(project) {
  const { WAKEFUL_TEST_REDIS: wanted, WAKEFUL_REDIS_IMAGE: image = 'redis:8' } = process.env;
  if (wanted === 'embedded') return console.error('Redis: the embedded server, as WAKEFUL_TEST_REDIS asks.');

  const engine = await getContainerRuntimeClient().catch((error) => {
    if (wanted === 'container') throw error;
  });
  if (!engine) return console.error('Redis: the embedded server, since no Docker engine answers.');

  console.error(`Redis: ${image} from testcontainers. WAKEFUL_TEST_REDIS=embedded does without Docker.`);
  await engine.image.pull(ImageName.fromString(image));
  project.provide('redisImage', image);
}
