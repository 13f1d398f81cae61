import { createRoute, OpenAPIHono, z } from "@hono/zod-openapi";

const params = z.object({ id: z.coerce.number().int().openapi({ description: "The order's number" }) });
const responses = { 200: { description: "The order" }, 404: { description: "No such order" } };

const getOrder = createRoute({
  operationId: "get_order",
  summary: "Read an order.",
  method: "get",
  path: "/orders/{id}",
  request: { params },
  responses,
});

const refundOrder = createRoute({
  operationId: "refund_order",
  summary: "Refund an order.",
  method: "post",
  path: "/orders/{id}/refund",
  request: { params },
  responses,
});

/** A REST API with the orders 1 and 2, which describes itself at `/openapi.json`. */
export function shop(): OpenAPIHono {
  const orders = [
    { id: 1, item: "Desk", total: 640, refunded: false },
    { id: 2, item: "Lamp", total: 45, refunded: false },
  ];

  return new OpenAPIHono()
    .doc31("/openapi.json", { openapi: "3.1.0", info: { title: "Shop", version: "1.0.0" } })
    .openapi(getOrder, (c) => {
      const order = orders[c.req.valid("param").id - 1];
      return order ? c.json(order) : c.text("No such order", 404);
    })
    .openapi(refundOrder, (c) => {
      const order = orders[c.req.valid("param").id - 1];
      if (!order) return c.text("No such order", 404);
      order.refunded = true;
      return c.json(order);
    });
}
