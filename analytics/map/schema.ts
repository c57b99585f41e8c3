import { z } from 'zod'
import { SEVERITIES } from '../../alerting/schema.ts'
import { filterParams, rangeParams } from '../../model/params.ts'
import { edgeFields, rangeFields } from '../../model/schema.ts'
import { ratesSchema } from '../rates/schema.ts'

export const mapQuerySchema = z.object({ ...rangeParams, ...filterParams })

const nodeSchema = z
  .object({
    id: z.string(),
    environment: z.string(),
    name: z.string(),
    kind: z.enum(['service', 'dependency']).describe('A dependency is a name at which no known service answers.'),
    team: z.string().nullable(),
  })
  .meta({ id: 'MapNode' })

const alertSchema = z.object({ id: z.string(), rule: z.string(), severity: z.enum(SEVERITIES), incidentId: z.string() })

const edgeSchema = z
  .object({
    ...ratesSchema.shape.rows.element.omit({ time: true, operation: true, version: true, team: true }).shape,
    ...edgeFields,
    target: z.string().nullable().describe('The service that answers there, if one is known.'),
    fromNode: z.string(),
    toNode: z.string(),
    chainAmplification: z
      .number()
      .nullable()
      .describe('Its amplification times that of the edges above it, along the chain of callers that multiplies most.'),
    alerts: z.array(alertSchema).describe('Those that were firing at the end of the range.'),
  })
  .meta({ id: 'MapEdge' })

export const mapSchema = z
  .object({ ...rangeFields, nodes: z.array(nodeSchema), edges: z.array(edgeSchema).describe('Worst first.') })
  .meta({ id: 'Map' })

export type MapQuery = z.infer<typeof mapQuerySchema>
export type MapNode = z.infer<typeof nodeSchema>
export type MapEdge = z.infer<typeof edgeSchema>
export type ServiceMap = z.infer<typeof mapSchema>
