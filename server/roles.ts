export const ROLES = ['collector', 'api', 'alerts'] as const
export type Role = (typeof ROLES)[number]
