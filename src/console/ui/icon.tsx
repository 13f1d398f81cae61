import type { VNode } from "preact";

const PATHS = {
  overview: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  upstreams: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  servers: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
  people: "M13 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0zM2 20a7 6 0 0 1 14 0M16 4.5a4 4 0 0 1 0 7M19 15a7 6 0 0 1 3 5",
  "sign-in": "M14 4h6v16h-6M4 12h11M11 8l4 4-4 4",
  tokens: "M11 13l9-9M16 8l3 3M12 16a4 4 0 1 1-8 0 4 4 0 0 1 8 0z",
  secrets: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  approvals: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0zM8 12l3 3 5-6",
  revisions: "M4 12a8 8 0 1 0 3-6.2L4 8M4 4v4h4M12 8v4l3 2",
  audit: "M6 3h12v18H6zM9 8h6M9 12h6M9 16h3",
  usage: "M4 4v16h16M9 16v-4M13 16V8M17 16v-6",
  export: "M4 14v6h16v-6M12 15V4M8 8l4-4 4 4",
  document: "M9 7l-5 5 5 5M15 7l5 5-5 5",
  tenants: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  switch: "M8 9l4-4 4 4M8 15l4 4 4-4",
  search: "M17 11a6 6 0 1 1-12 0 6 6 0 0 1 12 0zM15.5 15.5L20 20",
  draft: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  check: "M5 12l5 5 9-10",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  menu: "M4 7h16M4 12h16M4 17h16",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
