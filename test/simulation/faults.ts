/** The chance of each fault on a bad day. */
const RATES = {
  slow: 0.03,
  kvReadFails: 0.03,
  kvCacheEvicts: 0.3,
  kvReplicaLags: 0.3,
  kvRefuses: 0.15,
  kvWritesLate: 0.15,
  kvLosesAnswer: 0.1,
  postgresDown: 0.1,
  postgresLosesAnswer: 0.1,
  recordFails: 0.5,
  publisherUnreachable: 0.05,
  publisherLosesAnswer: 0.05,
  resetBeforeStep: 0.04,
  resetAfterStep: 0.04,
  alarmRepeats: 0.3,
  alarmCannotStart: 0.2,
  outboxUnreadable: 0.5,
  schedulerUnreachable: 0.05,
  schedulerLosesAnswer: 0.05,
  writerDies: 0.3,
  commitLandsLate: 0.2,
};

/** Faults that can last for minutes without a break. */
export const OUTAGES = [
  "postgresDown",
  "kvRefuses",
  "kvLosesAnswer",
  "recordFails",
  "publisherUnreachable",
  "schedulerUnreachable",
  "writerDies",
  "resetAfterStep",
  "alarmCannotStart",
];

/** A different subset each time, since with all at once the frequent faults would mask the subtle ones. */
export function someFaults(world) {
  return Object.fromEntries(Object.entries(RATES).filter(() => world.random() < 0.5));
}
