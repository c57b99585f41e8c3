import { z } from 'zod'

export const timeSchema = z.string().meta({ format: 'date-time' })

/** The range that an answer covers. */
export const rangeFields = { from: timeSchema, to: timeSchema }

export const edgeFields = { environment: z.string(), service: z.string(), dependency: z.string() }
export const seriesFields = { ...edgeFields, operation: z.string() }
export const optionalSeriesFields = z.object(seriesFields).partial().shape
